# A plain `include:` would drop the default target.
workflow.include("workflow/Snakefile", overwrite_default_target=True)
