usage:
  mandatory-flags:
    desc: The rules import the fnngen library, so install it beside Snakemake, from the same version.
    flags:
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
