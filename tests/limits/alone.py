"""For a probe that counts all that an engine has, or that leaves it full."""

from limits.bulk import own_engine


def alone(probe):
    """Each call gets a new fenced engine, so it is for heavy rows only."""

    def on_a_new_engine(s, n):
        with own_engine(s) as own:
            return probe(own, n)

    return on_a_new_engine
