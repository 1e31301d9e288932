"""Settings: plain dataclasses, in one module for each area. `load_settings` reads them."""

from dataclasses import dataclass, field

from killick_core.settings.cache import CacheSettings
from killick_core.settings.capture import CaptureSettings
from killick_core.settings.compaction import CompactionSettings
from killick_core.settings.intercept import InterceptSettings
from killick_core.settings.knowledge import KnowledgeSettings
from killick_core.settings.memory import EmbeddingSettings, MemorySettings, RetrievalSettings
from killick_core.settings.model import ModelSettings
from killick_core.settings.receipts import ReceiptSettings
from killick_core.settings.server import RetentionSettings, ServerSettings, UpstreamSettings
from killick_core.settings.standing import StandingSettings


@dataclass(frozen=True)
class Settings:
    server: ServerSettings = field(default_factory=ServerSettings)
    upstreams: UpstreamSettings = field(default_factory=UpstreamSettings)
    compaction: CompactionSettings = field(default_factory=CompactionSettings)
    standing: StandingSettings = field(default_factory=StandingSettings)
    cache: CacheSettings = field(default_factory=CacheSettings)
    memory: MemorySettings = field(default_factory=MemorySettings)
    retrieval: RetrievalSettings = field(default_factory=RetrievalSettings)
    embeddings: EmbeddingSettings = field(default_factory=EmbeddingSettings)
    knowledge: KnowledgeSettings = field(default_factory=KnowledgeSettings)
    capture: CaptureSettings = field(default_factory=CaptureSettings)
    receipts: ReceiptSettings = field(default_factory=ReceiptSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    intercept: InterceptSettings = field(default_factory=InterceptSettings)
    retention: RetentionSettings = field(default_factory=RetentionSettings)
