"""`python app.py` opens the page; it takes the same options as `fewsight`."""

from demo.cli import main

if __name__ == "__main__":
    main()
