site_name: thermosat
site_dir: build/manual
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_toc_entry: false
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Study encodings: [benchmarking.md, reports.md, studies.md, tuning.md, strategies.md, findings.md]
  - Guard a repository: [gate.md, ci.md]
  - Solve puzzles: [solving.md, certificates.md, players.md, generating.md]
  - Reference:
      [encodings.md, auto.md, plugins.md, formats.md, results.md, api.md, reference.md, performance.md]
  - methods.md
  - Change thermosat: [architecture.md, development.md]
