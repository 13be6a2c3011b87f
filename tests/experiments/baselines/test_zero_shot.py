import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from shorttext_book.experiments.baselines.zero_shot import ZeroShot, telling_prefixes
from shorttext_core.text.pretrained import load_pretrained

NAMES = ["sports", "food news", "food recipes"]
TEXTS = ["The striker scored twice in the cup final.", "Whisk two eggs, add flour and bake for an hour."]
QUESTION = "\n\nWhat is the topic?\nOPTIONS:\n- sports\n- food news\n- food recipes"


def test_a_name_is_cut_where_it_parts_from_the_others():
    assert telling_prefixes([[1, 2, 3, 0], [4, 5, 6, 0], [4, 0]]) == [(1,), (4, 5), (4, 0)]
    with pytest.raises(ValueError, match="Two class names are the same"):
        telling_prefixes([[1, 0], [1, 0]])


def test_an_encoder_decoder_finds_the_topic_by_its_own_loss():
    name = "google/flan-t5-small"
    found = ZeroShot(3, class_names=NAMES, model=name).fit(TEXTS)
    assert found.labels_.tolist() == [0, 2]
    model, tokenizer = (load_pretrained(kind, name) for kind in ("AutoModelForSeq2SeqLM", "AutoTokenizer"))
    prompt = tokenizer(TEXTS[1] + QUESTION, return_tensors="pt")
    for reply, score in zip(NAMES, found.log_probabilities_[1], strict=True):
        labels = tokenizer(reply, add_special_tokens=False, return_tensors="pt").input_ids
        assert score == pytest.approx(-model(**prompt, labels=labels).loss.item() * labels.numel(), abs=1e-3)


@pytest.mark.parametrize("is_chat", [False, True])
def test_a_decoder_is_scored_by_its_own_loss(is_chat, tmp_path):
    torch.manual_seed(0)
    words = dict.fromkeys(["<unk>", "<end>", *" ".join([*TEXTS, QUESTION, "Answer: User: Bot:"]).split()])
    backend = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<end>")
    model = GPT2LMHeadModel(
        GPT2Config(vocab_size=len(words), n_embd=8, n_layer=1, n_head=1, initializer_range=1.0)
    )
    if is_chat:
        tokenizer.chat_template = (
            "User: {{ messages[0].content }}{% if add_generation_prompt %} Bot:{% endif %}"
        )
    model.eval().save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    found = ZeroShot(3, class_names=NAMES, model=str(tmp_path)).fit(TEXTS)

    prompt = tokenizer(
        f"User: {TEXTS[0]}{QUESTION} Bot:" if is_chat else f"{TEXTS[0]}{QUESTION}\nAnswer:"
    ).input_ids
    for name, score in zip(NAMES, found.log_probabilities_[0], strict=True):
        reply = tokenizer(name).input_ids
        loss = model(torch.tensor([prompt + reply]), labels=torch.tensor([[-100] * len(prompt) + reply])).loss
        assert score == pytest.approx(-loss.item() * len(reply), abs=1e-3)


@pytest.mark.parametrize(("names", "message"), [(None, "a name for each"), (["1", "2"], "must be words")])
def test_missing_or_numbered_classes_are_refused(names, message):
    with pytest.raises(ValueError, match=message):
        ZeroShot(2, class_names=names).fit(TEXTS)
