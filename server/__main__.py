from server.cli import main

main(prog_name="leaderboard")
