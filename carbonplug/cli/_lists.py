"""Options that take several values in a row, so that a shell's `*.csv` works after them."""

import click


class ListsCommand(click.Command):
    """Reads `--profile a b` as `--profile a --profile b`, for every option that may be repeated."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        repeatable = {name for param in self.params if param.multiple for name in param.opts}
        end = args.index("--") if "--" in args else len(args)
        spread: list[str] = []
        option = ""
        for argument in args[:end]:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in repeatable and spread[-1] != option:
                spread.append(option)
            spread.append(argument)
        return super().parse_args(ctx, spread + args[end:])
