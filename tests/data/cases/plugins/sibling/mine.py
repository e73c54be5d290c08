import parts

from thermosat.plugin import encoding


@encoding("mine")
def mine(puzzle):
    return parts.build(puzzle)
