"""The ``revtide`` program."""


def main() -> None:
    from revtide.cli.app import run

    run()


if __name__ == "__main__":
    main()
