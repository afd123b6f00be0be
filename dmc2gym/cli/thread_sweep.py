"""The numbers of threads at which to measure a batch."""

from dmc2gym.host import resources


def thread_counts() -> list[int]:
    """The powers of two below the number of usable CPUs, and that number."""
    cpus = resources.usable_cpus()
    return [*(2**power for power in range((cpus - 1).bit_length())), cpus]
