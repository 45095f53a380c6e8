from lattegan.cli import main

main()
