"""Transcribes speech with Whisper. The speech comes from espeak-ng."""

import io
import subprocess
import wave
from typing import Any

import numpy
from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor
from workload import sentence, serve

MODEL, RATE = "openai/whisper-tiny", 16000
processor = AutoProcessor.from_pretrained(MODEL)
model = AutoModelForSpeechSeq2Seq.from_pretrained(MODEL)


def speech() -> Any:
    spoken = subprocess.check_output(["espeak-ng", "--stdout", sentence()])
    with wave.open(io.BytesIO(spoken)) as file:
        samples = numpy.frombuffer(file.readframes(len(spoken)), "<i2") / 2 ** 15
        places = numpy.arange(0, len(samples), file.getframerate() / RATE)
    return numpy.interp(places, numpy.arange(len(samples)), samples)


def transcript(sound: Any) -> Any:
    heard = processor(sound, sampling_rate=RATE, return_tensors="pt")
    [tokens] = model.generate(**heard, language="en", max_new_tokens=20)
    return processor.decode(tokens, skip_special_tokens=True)


serve(transcript, speech, 10)
