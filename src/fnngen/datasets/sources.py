"""Every public file that a study downloads, with its checksum and attribution."""

from typing import NamedTuple

_GITHUB = "https://raw.githubusercontent.com"
_FNN = f"{_GITHUB}/szhang0629/FNN/fb066d6d087df8132d80983d62ed93e8a650c768"
_BGLR = f"{_GITHUB}/cran/BGLR/0b9951a1560a6055503acf525b9650e89105f3e1/data"
_BRNN = f"{_GITHUB}/cran/brnn/ea154174c86f8811d1e44355922002de7bb95075/data"
_FDA = f"{_GITHUB}/cran/fda/b21dd5c1e007887bfe15b1bc4f21ee8f6b7040a7/data"
_WAVEQTL = f"{_GITHUB}/heejungshim/WaveQTL/c5f9317feddbaf45cb4065f33b213aa0cc7b63b1/data/dsQTL"


class Source(NamedTuple):
    base_url: str  # the URL without the file name
    sha256: str
    credit: str


SOURCES = {
    "ped.zip": Source(
        f"{_FNN}/Data",
        "4eb2950f9c99b26b754cea050ff6e3e2165c908fefbd356b8520a481f78be833",
        "1000 Genomes phase 1 (Nature 491:56), open data",
    ),
    "info.txt": Source(
        f"{_FNN}/Data",
        "82c3b14513c7bf6b638ab1493dc4766aeda9e9ef8f20f997d9dddc8e560b1bac",
        "1000 Genomes phase 1 (Nature 491:56), open data",
    ),
    "Sim1.csv": Source(
        f"{_FNN}/Process/Result",
        "e0ef961c8347e705ff7dab34535d5abcf6bd4c196a39bba0674ef90003d2d502",
        "Zhang 2021, the errors behind Figure 2.2; no licence stated",
    ),
    "Sim2.csv": Source(
        f"{_FNN}/Process/Result",
        "d6fc5ae21c0b00859d4bb46b18680cfd9c405bbe1b7efa250470e9f5d4b63fc1",
        "Zhang 2021, the errors behind Figure 2.3; no licence stated",
    ),
    "Sim3.csv": Source(
        f"{_FNN}/Process/Result",
        "671cf50063928e00cc7e93fb419943cf62484cb3259acaae02e93659d5b67217",
        "Zhang 2021, the errors behind Figure 2.4; no licence stated",
    ),
    "wheat.RData": Source(
        _BGLR,
        "8710523389007dd8b7c88a5deb74ee16aea0bae158496bc11f0626fb43b5ea21",
        "CIMMYT wheat lines, in BGLR, GPL-3",
    ),
    "mice.RData": Source(
        _BGLR,
        "5aec95f7736460cbc98f90fbf02dc12693786d24353bea054768c0da8ae9e3a5",
        "heterogeneous stock mice (Valdar et al. 2006), in BGLR, GPL-3",
    ),
    "input_rev.csv": Source(
        f"{_GITHUB}/kbroman/Paper_FunQTL/99ac659cd4e08ff6296b1825a61437e014964b5c/Datas",
        "d735ddb055d085a169376b616f94b92ffb6387a695bf52db77a60626f7b62198",
        "Arabidopsis roots (Moore et al. 2013, Genetics 195:1077); no licence stated",
    ),
    "grav2.zip": Source(
        f"{_GITHUB}/rqtl/qtl2/b28ad12c268fe107c1e537d0d29abf41fecd316d/inst/extdata",
        "de1079f864c1654c97e7ff916a00ad97e09615f34984a1a3ad548e0de5400ae3",
        "Arabidopsis roots, second experiment (Moore et al. 2013), in qtl2, GPL-3",
    ),
    "gough.zip": Source(
        f"{_GITHUB}/rqtl/qtl2data/502f9627ecc72876d93de3b66439527ec3914536/Gough",
        "b3c8bfe58a9b9e4609a170f77692d37b00297dc314c5f209b0dc9cc92774dfcf",
        "Gough Island by WSB mice (Gray et al. 2015, Genetics 201:213); no licence stated",
    ),
    "twoinput.RData": Source(
        _BRNN,
        "fd1600b740d57016db22ff94db10c5b8e0ef1bbe2cfbc8b139fe217e8b9e446c",
        "Paciorek and Schervish 2004, in brnn, GPL-2",
    ),
    "CanadianWeather.rda": Source(
        _FDA,
        "ab141788e5267cbb84fde9e107d59bf8c8e1c1230aecbe6bce61d30ac3771b75",
        "Ramsay and Silverman 2005, in fda, GPL >= 2",
    ),
    "chr17.10160989.10162012.pheno.dat": Source(
        _WAVEQTL,
        "ad58d1ef13ce53a5164a04ddc650077d9ed9628ad622a7d7464171f3fb34a8cf",
        "Shim and Stephens 2015, in WaveQTL, GPL-3+",
    ),
    "chr17.10160989.10162012.2kb.cis.geno": Source(
        _WAVEQTL,
        "ece7479cb0fc4e6c1f6227b11e30c5b92e3f0f6b39173f8f11f31ad4b71d9ba9",
        "Shim and Stephens 2015, in WaveQTL, GPL-3+",
    ),
    "PC4.dat": Source(
        _WAVEQTL,
        "6728f150f5a4d70fe09c39a9ab56250949737c8973ca2826aee34e4a5bb8662e",
        "Shim and Stephens 2015, in WaveQTL, GPL-3+",
    ),
    "library.read.depth.dat": Source(
        _WAVEQTL,
        "203d2f9301040d89a6eebf53d5a7a5dac26608e2d4e3958b48af45a5d2715ba6",
        "Shim and Stephens 2015, in WaveQTL, GPL-3+",
    ),
}
