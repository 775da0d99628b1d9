from askwell.cli import main

main()
