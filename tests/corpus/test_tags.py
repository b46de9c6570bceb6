import pytest


@pytest.mark.parametrize(
    ("line", "is_tagged"), [("春天/t 来/v 了/u", True), ("春天 来 a/b", False)]
)
def test_tagged_tokens_are_kept_with_a_warning(cli, line, is_tagged):
    result = cli("train", "-", "-o", "-", "--model", "skipgram", "--dim", 8, stdin=f"{line}\n" * 9)
    assert [row.split()[0] for row in result.stdout.splitlines()[1:]] == line.split()
    assert ("to remove the tags" in result.stderr) == is_tagged
