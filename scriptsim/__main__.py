from scriptsim.cli import main

main()
