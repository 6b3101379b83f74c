"""A memory for `memenvs chat` that keeps each line in Qdrant, by its MiniLM embedding.

It needs qdrant-client, onnxruntime, tokenizers and huggingface-hub.
"""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from qdrant_client import QdrantClient, models
from tokenizers import Tokenizer

REPO = "Xenova/all-MiniLM-L6-v2"
network = onnxruntime.InferenceSession(hf_hub_download(REPO, "onnx/model.onnx"))
tokenizer = Tokenizer.from_file(hf_hub_download(REPO, "tokenizer.json"))
tokenizer.enable_padding()
vectors = {}  # sentences recur


def embed(texts):
    if new := [*set(texts) - vectors.keys()]:
        rows = [(e.ids, e.attention_mask, e.type_ids) for e in tokenizer.encode_batch(new)]
        ids, mask, types = np.array(rows).swapaxes(0, 1)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        vectors.update(
            zip(new, (network.run(None, inputs)[0] * mask[..., None]).sum(1), strict=True)
        )
    return [vectors[text].tolist() for text in texts]


class Qdrant:
    def reset(self):
        self.db, self.count = QdrantClient(":memory:"), 0
        self.db.create_collection("lines", models.VectorParams(size=384, distance="Cosine"))

    def add(self, text):
        lines = text.split("\n")[:-1]  # without the move
        ids, self.count = [*range(self.count, self.count + len(lines))], self.count + len(lines)
        payloads = [{"text": line} for line in lines]
        self.db.upsert("lines", models.Batch(ids=ids, vectors=embed(lines), payloads=payloads))

    def search(self, query, k):
        found = self.db.query_points("lines", embed([query])[0], limit=k).points
        return [f"[{point.id}] {point.payload['text']}" for point in found]

    def stored(self):
        return [point.payload["text"] for point in self.db.scroll("lines", limit=self.count)[0]]

    def close(self):
        self.db.close()
