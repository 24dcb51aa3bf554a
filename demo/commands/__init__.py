"""One module per subcommand. Each imports `core` only when it runs, so that --help is quick."""
