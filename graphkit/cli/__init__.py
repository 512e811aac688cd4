"""The `graphkit` command. Every module here but `main` is a subcommand."""
