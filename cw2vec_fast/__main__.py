"""Entry point of `python -m cw2vec_fast`."""

from cw2vec_fast.cli import main

if __name__ == "__main__":
    main()
