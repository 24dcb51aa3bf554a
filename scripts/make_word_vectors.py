"""Make the default word vectors.

    python scripts/make_word_vectors.py /usr/share/wordnet assets/words/wordnet.bin

The folder is WordNet 3.0's database (Debian's `wordnet-base`).
gensim and `tokenizers<0.23` are needed.
A word's vector joins two views of it: word2vec trained on WordNet's glosses and on walks along
its relations, which knows kinds of thing, and a small language model, which knows usage.
"""

import random
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import typer
from gensim.models import KeyedVectors, Word2Vec
from gensim.parsing.preprocessing import STOPWORDS
from huggingface_hub import hf_hub_download
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize
from timm.data import ImageNetInfo
from tokenizers import Tokenizer

DIMENSIONS = 96
COMMON_WORDS = 9000
MEDICAL_FILES = {"noun": {8}}  # noun.body
MEDICAL_ROOTS = {"pathological_state", "symptom", "medical_procedure", "microorganism", "cell",
                 "disorder", "imaging", "medical_science"}  # fmt: skip
NEWER_TERMS = {"covid", "uninfected", "parasitized", "lympho", "dermoscopy", "tumour", "oedema"}
LANGUAGE_MODEL = "Xenova/all-MiniLM-L6-v2"
USAGE_WEIGHT = 1.7


@dataclass(frozen=True)
class Synset:
    lemmas: list[str]
    gloss: list[str]
    parents: list[str]
    related: list[str]
    medical: bool


def read_wordnet(folder: Path) -> dict[str, Synset]:
    synsets = {}
    for kind, letter in {"noun": "n", "adj": "a", "verb": "v"}.items():
        for line in (folder / f"data.{kind}").read_text("latin-1").splitlines():
            if line.startswith(" "):
                continue
            head, _, gloss = line.lower().partition(" | ")
            fields = head.split()
            end = 4 + 2 * int(fields[3], 16)
            links = [fields[end + 1 + 4 * i :][:3] for i in range(int(fields[end]))]
            synsets[letter + fields[0]] = Synset(
                lemmas=[re.sub(r"\(.*", "", w).replace("-", "_") for w in fields[4:end:2]],
                gloss=[
                    w for w in re.findall("[a-z]{3,}", gloss.split(";")[0]) if w not in STOPWORDS
                ],
                parents=[pos + offset for mark, offset, pos in links if mark == "@"],
                related=[pos + offset for mark, offset, pos in links if pos != "r" and mark != "!"],
                medical=int(fields[1]) in MEDICAL_FILES.get(kind, ()),
            )
    return synsets


def lineage(synset: Synset, synsets: dict[str, Synset]) -> list[Synset]:
    return [synset, *(lineage(synsets[synset.parents[0]], synsets) if synset.parents else [])]


def sentences(synsets: dict[str, Synset], rng: random.Random) -> list[list[str]]:
    """Each lemma with its definition and with its nearest ancestors; and random walks."""
    corpus = []
    for synset in synsets.values():
        ancestors = [s.lemmas[0] for s in lineage(synset, synsets)[1:7]]
        for lemma in synset.lemmas:
            corpus += [[lemma, *synset.gloss], [lemma, *ancestors]]
        walk = [synset]
        while len(walk) < 8 and walk[-1].related:
            walk.append(synsets[rng.choice(walk[-1].related)])
        corpus.append([rng.choice(step.lemmas) for step in walk])
    return corpus


def vocabulary(synsets: dict[str, Synset]) -> set[str]:
    usage = Counter(word for synset in synsets.values() for word in synset.gloss)
    words = {word for word, _ in usage.most_common(COMMON_WORDS)}
    for description in ImageNetInfo().label_descriptions(detailed=False):
        for label in description.lower().replace("-", " ").split(", "):
            words |= {label.replace(" ", "_"), *label.split()}
    for synset in synsets.values():
        if synset.medical or any(s.lemmas[0] in MEDICAL_ROOTS for s in lineage(synset, synsets)):
            words.update(lemma for lemma in synset.lemmas if lemma.count("_") < 2)
    return words | NEWER_TERMS


def noun_senses(folder: Path) -> tuple[dict[str, list[str]], set[str]]:
    """Each noun's synsets, commonest first; and the nouns that WordNet's corpus actually uses."""
    lines = (folder / "index.noun").read_text("latin-1").splitlines()
    rows = [line.split() for line in lines if not line.startswith(" ")]
    senses = {row[0]: [f"n{offset}" for offset in row[-int(row[2]) :]] for row in rows}
    return senses, {row[0] for row in rows if row[-int(row[2]) - 1] != "0" and row[0].isalpha()}


def kind_vector(word: str, trained: KeyedVectors, senses: list[Synset]) -> np.ndarray:
    """The word's own vector, plus that of its definitions."""
    glosses = [
        trained.get_mean_vector([word, *sense.gloss], post_normalize=True) / rank
        for rank, sense in enumerate(senses[:4], 1)
    ]
    own = trained.get_mean_vector([word, *word.split("_")], post_normalize=True)
    return own + normalize([np.sum(glosses, 0)])[0] if glosses else own


def usage_vectors(words: list[str]) -> np.ndarray:
    tokenizer = Tokenizer.from_file(hf_hub_download(LANGUAGE_MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(
        hf_hub_download(LANGUAGE_MODEL, "onnx/model.onnx"), options
    )
    rows = []
    for word in words:
        ids = np.array([tokenizer.encode("a " + word.replace("_", " ")).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        rows.append(model.run(None, inputs)[0][0].mean(0))
    return np.array(rows)


def main(wordnet: Path, out: Path) -> None:
    synsets, (senses, used) = read_wordnet(wordnet), noun_senses(wordnet)
    corpus = sentences(synsets, random.Random(0))
    trained = Word2Vec(corpus, vector_size=64, sg=1, window=6, min_count=1, epochs=6, workers=1).wv
    words = sorted(vocabulary(synsets) | used)
    # Skip-gram vectors share a large common part, which would make all names look alike.
    trained.vectors -= trained[[word for word in words if word in trained]].mean(0)
    kinds = [kind_vector(w, trained, [synsets[key] for key in senses.get(w, [])]) for w in words]
    joined = np.hstack([normalize(kinds), USAGE_WEIGHT * normalize(usage_vectors(words))])
    kept = KeyedVectors(DIMENSIONS)
    kept.add_vectors(words, TruncatedSVD(DIMENSIONS, random_state=0).fit_transform(joined))
    kept.save_word2vec_format(str(out), binary=True)


if __name__ == "__main__":
    typer.run(main)
