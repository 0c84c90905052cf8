# The tools are those of `make setup-dev`, so that a commit is checked as `make test` checks it.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: snakefmt
        name: snakefmt
        entry: .venv/bin/snakefmt
        language: system
        files: (^|/)Snakefile$|\.smk$
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^src/
        pass_filenames: false
