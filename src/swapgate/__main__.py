from swapgate.cli.main import main

main()
