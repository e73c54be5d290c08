from thermosat.cli import main

raise SystemExit(main())
