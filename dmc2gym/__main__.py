"""`python -m dmc2gym`."""

from dmc2gym.cli.main import main

if __name__ == "__main__":
    main()
