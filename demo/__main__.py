"""`python -m demo` is `fewsight`, in the form that torchrun can launch."""

from demo.cli import main

main()
