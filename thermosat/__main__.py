from thermosat.cli import program

program()
