from meshwright.ide.cli import main

main()
