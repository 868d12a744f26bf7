"""A language tag as the public engines' `country-language`."""

# All that DuckDuckGo has. A language's first entry is its home.
_DUCKDUCKGO = """
    us-en es-es de-de fr-fr it-it nl-nl pt-pt cn-zh ar-es at-de au-en be-fr be-nl bg-bg br-pt ca-en
    ca-fr ch-de ch-fr cl-es co-es ct-ca cz-cs dk-da ee-et fi-fi gr-el hk-tzh hr-hr hu-hu id-en ie-en
    il-en in-en jp-jp kr-kr lt-lt lv-lv mx-es my-en no-no nz-en pe-es ph-en pk-en pl-pl ro-ro ru-ru
    se-sv sg-en sk-sk sl-sl th-en tr-tr tw-tzh ua-uk uk-en us-es vn-en xa-ar za-en
"""
_ITS_LANGUAGES = {"ja": "jp", "ko": "kr", "nb": "no", "nn": "no"}
_ITS_COUNTRIES = {"gb": "uk"}


def region(engine: str, language: str | None) -> str:
    tongue, _, country = ("" if language in (None, "all", "auto") else language or "").partition(
        "-"
    )
    if engine == "duckduckgo":
        return _duckduckgo(tongue, country.lower())
    return f"{country.lower() or 'none'}-{tongue}"


def _duckduckgo(tongue: str, country: str) -> str:
    tongue, country = _ITS_LANGUAGES.get(tongue, tongue), _ITS_COUNTRIES.get(country, country)
    if tongue == "zh" and country in ("tw", "hk"):
        tongue = "tzh"
    spoken = [name for name in _DUCKDUCKGO.split() if name.endswith(f"-{tongue}")]
    exact = f"{country}-{tongue}"
    return exact if exact in spoken else next(iter(spoken), "wt-wt")
