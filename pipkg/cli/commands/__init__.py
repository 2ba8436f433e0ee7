"""One module a command, each with `configure(parser)`, `run(args)`, `EXAMPLES` and `SHAPE`."""
