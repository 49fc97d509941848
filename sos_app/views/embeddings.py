"""The 15 embeddings of Elsafoury et al. 2022, and how to get each."""

from sos_app.views.summary import Table

_GLOVE, _FASTTEXT = "nlp.stanford.edu/projects/glove", "fasttext.cc/docs/en/english-vectors.html"
_DESIP = "no public download known; rebuild with the code of Ding et al. 2022"

PAPER_EMBEDDINGS = Table(
    "The paper's embeddings",
    ["Name", "Embedding", "How to get it"],
    [
        ["W2V", "word2vec, Google News, 300d", "sos-bias vectors word2vec-google-news-300"],
        ["Glove-WK", "GloVe, Wikipedia and Gigaword, 200d", "sos-bias vectors glove-wiki-gigaword-200"],
        ["Glove-Twitter", "GloVe, Twitter, 200d", "sos-bias vectors glove-twitter-200"],
        ["Glove-CC", "GloVe, Common Crawl 42B, 300d", f"glove.42B.300d.zip from {_GLOVE}"],
        ["Glove-CC-large", "GloVe, Common Crawl 840B, 300d", f"glove.840B.300d.zip from {_GLOVE}"],
        ["FT-CC", "fastText, Common Crawl, 300d", f"crawl-300d-2M.vec.zip from {_FASTTEXT}"],
        ["FT-CC-sws", "the same, with subwords", f"crawl-300d-2M-subword.zip from {_FASTTEXT}"],
        ["FT-Wiki", "fastText, Wiki News, 300d", f"wiki-news-300d-1M.vec.zip from {_FASTTEXT}"],
        ["FT-Wiki-sws", "the same, with subwords", "sos-bias vectors fasttext-wiki-news-subwords-300"],
        ["UD", "Urban Dictionary, 300d", "linked from Wilson et al. 2020, aclanthology.org/2020.lrec-1.586"],
        ["Chan", "4chan and 8chan, 150d", "no public download known; ask Textgain (Voué et al. 2020)"],
        [
            "SSWE",
            "sentiment-specific, 50d",
            "sswe-u.txt (Tang et al. 2014); a copy is in github.com/bluemonk482/tdparse",
        ],
        ["Debias-W2V", "hard-debiased word2vec, 300d", "linked from github.com/tolga-b/debiaswe"],
        ["P-DeSIP", "partly debiased GloVe, 300d", _DESIP],
        ["U-DeSIP", "fully debiased GloVe, 300d", _DESIP],
    ],
)
NOTE = (
    "A name downloads through gensim. Give any other file as it comes, zipped or not.\n"
    "The addresses have not been tested, and those marked 'no public download known' may no longer be published."
)
