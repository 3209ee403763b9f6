from reefsled.cli.main import main

main()
