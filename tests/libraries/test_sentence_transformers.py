"""Pretrained sentence-transformers embed, search, rerank and learn as on the CPU."""

import torch
from datasets import Dataset
from libraries.same_as_cpu import same_as_cpu
from sentence_transformers import (
    CrossEncoder,
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
    util,
)
from sentence_transformers.sentence_transformer import losses

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ANSWERS = {
    "How do ships avoid rocks at night?": "A lighthouse warns sailors of the coast after dark.",
    "What makes bread rise?": "Yeast gives off gas, which the dough traps.",
    "Why does the sea go in and out twice a day?": "Tides follow the pull of the moon.",
    "How do I mend a flat tyre?": "Find the puncture, glue a patch on the inner tube, and pump the bicycle wheel up.",
}
CORPUS = [*ANSWERS.values(), "Dough swells because yeast makes gas.", "Chess is played on sixty-four squares."]


@same_as_cpu(rtol=1e-3, atol=1e-5)
def test_embedding_and_searching(device):
    model = SentenceTransformer(ENCODER, device=device)
    corpus = model.encode_document(CORPUS, batch_size=4, convert_to_tensor=True)
    queries = model.encode_query(list(ANSWERS), convert_to_tensor=True)
    hits = util.semantic_search(queries, corpus, top_k=3, corpus_chunk_size=4)
    assert [hits[index][0]["corpus_id"] for index in (0, 2, 3)] == [0, 2, 3]
    return {
        "embeddings": [corpus, queries],
        "hits": hits,
        "similarities": [model.similarity(queries, corpus), util.manhattan_sim(queries, corpus)],
        "groups": util.community_detection(corpus, threshold=0.6, min_community_size=2),
        "paraphrases": util.paraphrase_mining_embeddings(corpus, top_k=2)[0],
        "arrays": model.encode(list(ANSWERS), truncate_dim=64, normalize_embeddings=True),
    }


@same_as_cpu(rtol=1e-4, atol=1e-4)
def test_reranking(device):
    model, question = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", device=device), "What makes bread rise?"
    scores = model.predict([(question, passage) for passage in CORPUS], convert_to_tensor=True)
    return scores, [hit["corpus_id"] for hit in model.rank(question, CORPUS, top_k=3)]


@same_as_cpu
def test_fine_tuning_with_cached_negatives_at_two_widths(device, tmp_path):
    """The trainer moves the model to the device by itself."""
    config = {"num_hidden_layers": 2, "hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    model = SentenceTransformer(ENCODER, device="cpu", config_kwargs=config)
    before = model.encode(CORPUS, convert_to_tensor=True)
    ranking = losses.CachedMultipleNegativesRankingLoss(model, scale=5.0, mini_batch_size=2)
    steps = {"max_steps": 2, "optim": "sgd", "learning_rate": 0.1, "logging_steps": 1}
    quiet = {"save_strategy": "no", "report_to": "none", "disable_tqdm": True}
    trainer = SentenceTransformerTrainer(
        model,
        SentenceTransformerTrainingArguments(str(tmp_path), use_cpu=device == "cpu", **steps, **quiet),
        Dataset.from_dict({"anchor": list(ANSWERS), "positive": list(ANSWERS.values())}),
        loss=losses.MatryoshkaLoss(model, ranking, [384, 32]),
    )
    trainer.train()
    after = model.encode(CORPUS, convert_to_tensor=True)
    assert not torch.allclose(after.cpu(), before, atol=5e-3)
    return after, [(row["loss"], row["grad_norm"]) for row in trainer.state.log_history[:2]]
