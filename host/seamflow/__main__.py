from seamflow.cli import main

main()
