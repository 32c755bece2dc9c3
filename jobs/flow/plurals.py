def counted(number: int, noun: str, cap: int | None = None) -> str:
    """'1 run', '2,000 runs', or '10,000+ runs' for a count that stopped just past `cap`."""
    if cap is not None and number > cap:
        return f"{cap:,}+ {noun}s"
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
