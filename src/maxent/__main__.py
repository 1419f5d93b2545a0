from maxent.cli import main

raise SystemExit(main())
