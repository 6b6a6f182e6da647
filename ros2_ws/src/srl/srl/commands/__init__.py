"""The subcommands of `srl`."""
