from baselines.cli import main

main(prog_name="baselines")
