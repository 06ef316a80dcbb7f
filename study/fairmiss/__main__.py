from fairmiss.cli import main

main()
