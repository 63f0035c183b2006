from pipeproof.cli import main

main()
