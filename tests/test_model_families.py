"""Other people's models give what their library gives, or are refused by name. All but E5 are tiny and random."""

import io
import json
import os
import shutil
import stat
from importlib.metadata import version
from zipfile import ZipFile

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from askwell.errors import AskwellError
from askwell.kinds import Kind
from askwell_worker.doctor import tiny_models
from askwell_worker.engine import hub
from askwell_worker.engine.generation import language_model
from askwell_worker.engine.generation.prompts import Prompt
from askwell_worker.engine.pretrained import Pretrained, load_encoder
from tests.conftest import PRETRAINED, sqlite_only
from tests.harness import as_csv, ok
from tests.test_models import assert_same, download
from tests.tiny import TEXTS, errors, save_text_model, seeded

E5 = "intfloat/e5-small-v2"
HEADS = {"num_key_value_heads": 2, "head_dim": 16}
LINEAR_HEADS = {f"linear_{part}_head_dim": 16 for part in ("key", "value")} | {"linear_num_key_heads": 4}
LANGUAGE_MODELS = {
    "gpt2": {},
    "llama": {},
    "qwen2": HEADS,
    "qwen2 with a window": HEADS | {"use_sliding_window": True, "sliding_window": 40, "max_window_layers": 0},
    "qwen3": HEADS,
    "gemma3_text": HEADS | {"sliding_window": 40, "tie_word_embeddings": False},
    "bloom": {"tie_word_embeddings": False},
    "mamba": {"tie_word_embeddings": False},
    "qwen3_5_text": HEADS | LINEAR_HEADS | {"layer_types": ["linear_attention", "full_attention"]},
    "lfm2": HEADS | {"layer_types": ["conv", "full_attention"]},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "num_layers": 2, "window_size": 40},
}
ENDS = {"extra_special_tokens": tiny_models.WORDS[260:]}  # so that lines end, and at different times


@pytest.mark.parametrize("family", LANGUAGE_MODELS)
def test_each_written_word_is_among_those_that_the_library_finds_likeliest(family, tmp_path, monkeypatch):
    monkeypatch.setattr(language_model, "TOP_K", 3)
    monkeypatch.setattr(language_model, "cpu_has_bfloat16", lambda: False)
    # Askwell would get Qwen2's own kind of tokenizer, which cannot hold this vocabulary.
    monkeypatch.setattr(language_model, "load_tokenizer", transformers.TokenizersBackend.from_pretrained)
    special = tiny_models.SPECIAL_TOKENS | ENDS
    model = save_text_model(tmp_path, AutoModelForCausalLM, family.split()[0], special, **LANGUAGE_MODELS[family])
    examples = [" ".join(tiny_models.WORDS[at : at + 60]) for at in range(3)]
    listed = "".join(f"{number}. {example.capitalize()}\n" for number, example in enumerate(examples, 1))
    tokenizer = transformers.TokenizersBackend.from_pretrained(tmp_path)
    prompt = tokenizer(f"Here are some short texts.\n\n{listed}4.").input_ids
    generator = Pretrained("cpu").generator(str(tmp_path))
    lines = {line for seed in range(2) for line in generator.write(Prompt(examples), seed) if line}
    written = [[tiny_models.VOCABULARY[word] for word in line.split()] for line in lines]
    assert sum(len(tokens) > 1 for tokens in written) >= 3
    longest = max(map(len, written))
    with torch.inference_mode():
        logits = model(torch.tensor([prompt + tokens + [0] * (longest - len(tokens)) for tokens in written])).logits
    for tokens, scores in zip(written, logits[:, len(prompt) - 1 :], strict=True):
        third = scores[: len(tokens)].topk(3).values[:, -1]
        assert (scores[range(len(tokens)), tokens] >= third - 0.02).all()  # 16-bit weights can swap a near tie


@pytest.mark.parametrize(
    ("saved_as", "family", "reason"),
    [
        (AutoModel, "bert", "lack weights"),
        (transformers.AutoModelForMaskedLM, "bert", "cannot make a model of the type bert continue a text"),
    ],
)
def test_what_is_no_causal_language_model_is_refused_as_a_generator(tmp_path, saved_as, family, reason):
    save_text_model(tmp_path, saved_as, family)
    with pytest.raises(AskwellError, match=f"The generator '{tmp_path}' cannot be used.*{reason}"):
        Pretrained("cpu").generator(str(tmp_path))


@pytest.mark.parametrize("case", ["float16", "no padding token", "padding that leaks"])
def test_a_text_s_vector_is_the_mean_of_the_library_s_states_for_it_alone(case, tmp_path):
    if case == "float16":
        (model := save_text_model(tmp_path).half()).save_pretrained(tmp_path)
    elif case == "no padding token":
        model = save_text_model(tmp_path, AutoModel, "gpt2", {"eos_token": "[END]"})
    else:
        model = save_text_model(tmp_path, AutoModel, "convbert", embedding_size=64)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    with torch.inference_mode():
        states = [model.float()(tokenizer(text, return_tensors="pt").input_ids).last_hidden_state for text in TEXTS[:6]]
    expected = torch.nn.functional.normalize(torch.cat([each.mean(dim=1) for each in states]))
    assert Pretrained("cpu").encoder(str(tmp_path)).encode(TEXTS[:6]) == pytest.approx(expected.numpy(), abs=1e-5)


def test_an_encoder_that_the_library_would_fill_in_is_refused(tmp_path):
    save_text_model(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(AskwellError, match=r"lack weights .* such as encoder\.layer\.2"):
        Pretrained("cpu").encoder(str(tmp_path))
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(AskwellError, match="have no tokenizer"):
        Pretrained("cpu").encoder(str(tmp_path))


def test_e5_is_known_by_its_weights_in_a_folder_of_any_name(tmp_path):
    texts, expected = ["Where is my parcel?"], PRETRAINED.encoder(E5)
    folder = shutil.copytree(hub.find(E5).folder, tmp_path / "encoder", copy_function=os.symlink)
    (folder / "README.md").unlink()
    assert Pretrained("cpu").encoder(str(folder)).encode(texts) == pytest.approx(expected.encode(texts), abs=1e-6)

    # A download that was made from such a folder without the prefix has a classifier of those vectors.
    plain = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
    as_saved = load_encoder(hub.find(str(folder)), Kind.TEXT, "cpu", as_saved=True)
    assert as_saved.encode(texts) == pytest.approx(plain.encode(texts), abs=1e-5)

    with torch.inference_mode():
        tokens = plain.tokenizer(f"query: {texts[0]}", return_tensors="pt")
        states = plain[0].auto_model(**tokens, output_hidden_states=True).hidden_states
    by_hand = torch.nn.functional.normalize((states[-1] + states[-3]).mean(dim=1))
    assert expected.encode(texts) == pytest.approx(by_hand.numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("folder", "card", "prefixed"),
    [("multilingual-e5-base", "", True), ("encoder", "## Multilingual-E5-base", True), ("e5/other", "# Not E5", False)],
)
def test_another_e5_is_known_by_its_name_or_its_card(tmp_path, folder, card, prefixed):
    save_text_model(tmp_path / folder)
    (tmp_path / folder / "README.md").write_text(card)
    assert Pretrained("cpu").encoder(str(tmp_path / folder)).features(["w1"])["input_ids"].numel() == 1 + prefixed


VISION = tiny_models.SIZES | {"image_size": 56, "patch_size": 14, "initializer_range": 0.2}
TWO_TOWERS = {"vision_config": VISION, "text_config": tiny_models.SIZES | {"vocab_size": 50}}
SWIN = {"image_size": 56, "embed_dim": 16, "depths": [1, 1], "num_attention_heads": [2, 2], "hidden_size": 32}
IMAGE_MODELS = {
    "clip": (TWO_TOWERS, lambda model, pixels: model.get_image_features(pixels).pooler_output),
    "siglip": (TWO_TOWERS, lambda model, pixels: model.get_image_features(pixels).pooler_output),
    "siglip_vision_model": (VISION, lambda model, pixels: model(pixels).pooler_output),
    "vit": (VISION, lambda model, pixels: model(pixels).last_hidden_state[:, 0]),
    "vit_mae": (VISION | {"mask_ratio": 0.0}, lambda model, pixels: model(pixels).last_hidden_state[:, 0]),
    "swin": (SWIN, lambda model, pixels: model(pixels).pooler_output),
    "resnet": (
        {"hidden_sizes": [8, 16], "depths": [1, 1]},
        lambda model, pixels: model(pixels).pooler_output.flatten(1),
    ),
}


@pytest.mark.parametrize("family", IMAGE_MODELS)
def test_a_picture_s_vector_is_the_library_s_also_from_a_download(family, tmp_path):
    config, vectors_of = IMAGE_MODELS[family]
    model = tiny_models.save_model(tmp_path, AutoModel, family, **config)
    if family == "vit_mae":
        transformers.AutoConfig.from_pretrained(tmp_path, mask_ratio=0.75).save_pretrained(tmp_path)
    (processor := transformers.ViTImageProcessorPil(size={"height": 56, "width": 56})).save_pretrained(tmp_path)
    pictures = tiny_models.pictures(3)
    pixels = processor([Image.open(io.BytesIO(picture)) for picture in pictures], return_tensors="pt").pixel_values
    with torch.inference_mode():
        expected = torch.nn.functional.normalize(vectors_of(model, pixels)).numpy()
    encoder = Pretrained("cpu").encoder(str(tmp_path), Kind.IMAGE)
    encoder.save(tmp_path / "download")
    for each in (encoder, load_encoder(hub.find(str(tmp_path / "download")), Kind.IMAGE, "cpu", as_saved=True)):
        assert np.allclose(each.encode(pictures), expected, atol=1e-5)


@sqlite_only
def test_a_model_with_no_padding_token_is_fine_tuned_and_taken_away(site, admin, tmp_path):
    save_text_model(tmp_path / "base", AutoModelForCausalLM, "gpt2", {"eos_token": "[END]", "padding_side": "left"})
    parameters = {"finetune_model": str(tmp_path / "base"), "finetune_epochs": 1}
    project = seeded(admin, classifier="finetuned", parameters=parameters)
    ok(project.call("POST", "/models", {}))
    site.settle()
    model = project.get("/status")["model"]
    assert (errors(project), model["kind"]) == ({}, "finetuned")
    folder = download(site, project, tmp_path / "model")
    served = assert_same(site, project, folder, as_csv([[text] for text in TEXTS], ["text"]), TEXTS)
    classify = transformers.pipeline("text-classification", str(folder), top_k=None, device="cpu")
    alone = [{found["label"]: found["score"] for found in classify([text])[0]} for text in TEXTS[:5]]
    assert alone == [pytest.approx(row["probabilities"], abs=1e-4) for row in served[:5]]

    assert f"pip install 'transformers>={version('transformers')}' torch" in (folder / "README.md").read_text()
    archive = ZipFile(io.BytesIO(admin.call("GET", f"/models/{model['id']}/download").content))
    assert {stat.filemode(entry.external_attr >> 16) for entry in archive.infolist()} == {"-rw-r--r--"}


@sqlite_only
def test_a_model_that_cannot_be_fine_tuned_is_named_before_any_answer(site, admin, tmp_path):
    project = seeded(admin)
    project.change(parameters={"finetune_model": tiny_models.save_image_encoder(tmp_path / "image")})
    site.settle()
    assert errors(project)["classifier_unavailable"].startswith(
        f"The classifier '{tmp_path / 'image'}' cannot be used."
    )
    project.change(parameters={"finetune_model": tiny_models.save_text_encoder(tmp_path / "text")})
    site.settle()
    assert (errors(project), project.results("/trainings")) == ({}, [])
