import pytest

from cw2vec_fast.preparation import prepare


@pytest.fixture
def prepare_content(tmp_path):
    """Return a function that writes `content` to the file `name` and returns the prepared text."""

    def run_prepare(content, name="raw.txt", **options):
        if isinstance(content, str):
            content = content.encode(options.get("encoding", "utf-8"))
        (tmp_path / name).write_bytes(content)
        prepare([tmp_path / name], tmp_path / "corpus.txt", threads=1, **options)
        return (tmp_path / "corpus.txt").read_text(encoding="utf-8")

    return run_prepare


@pytest.fixture(scope="module")
def input_path(tmp_path_factory):
    return tmp_path_factory.mktemp("prepare") / "input.txt"
