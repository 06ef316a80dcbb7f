"""The `fairmiss` command. With no arguments it runs the demo."""

from fairmiss.cli import main

if __name__ == "__main__":
    main()
