from backscan_worker.cli import main

main()
