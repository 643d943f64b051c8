from theatergen.interfaces.cli import main

main(prog_name="theatergen")
