//! The tensors to look at: those of a file, or a generated one.

use std::path::Path;

use anyhow::{Result, bail};
use ordinate::{DType, Entry, Tensor, TensorFile};

const GENERATED_SHAPE: [usize; 2] = [4096, 1024];

pub struct Source {
    file: Option<TensorFile>,
    pub items: Vec<Item>,
}

pub struct Item {
    name: String,
    /// The name, the dtype and the shape.
    pub label: String,
    /// 0 if there is nothing that can be loaded.
    pub bytes: u64,
}

impl Item {
    fn new(name: &str, dtype: Option<DType>, shape: &[usize]) -> Self {
        Self {
            name: name.into(),
            label: format!("{name} {} {shape:?}", dtype.map_or("?", DType::name)),
            bytes: dtype.map_or(0, |dtype| {
                shape
                    .iter()
                    .fold(dtype.size() as u64, |bytes, &size| bytes.saturating_mul(size as u64))
            }),
        }
    }

    fn of(entry: &Entry) -> Self {
        Self::new(entry.name(), entry.dtype(), entry.shape())
    }
}

impl Source {
    /// No names stand for all.
    pub fn open(path: Option<&Path>, names: &[String]) -> Result<Self> {
        let Some(path) = path else {
            let items = vec![Item::new("generated", Some(DType::F32), &GENERATED_SHAPE)];
            return Ok(Self { file: None, items });
        };
        let file = TensorFile::open(path)?;
        let mut items: Vec<_> = file.entries().iter().map(Item::of).collect();
        if let Some(name) = names.iter().find(|&name| items.iter().all(|item| item.name != *name)) {
            let labels: String = items.iter().map(|item| format!("\n  {}", item.label)).collect();
            bail!("{} has no tensor named {name:?}; choose from:{labels}", path.display());
        }
        items.retain(|item| names.is_empty() || names.contains(&item.name));
        Ok(Self { file: Some(file), items })
    }

    pub fn load(&self, item: &Item) -> ordinate::Result<Tensor> {
        self.file.as_ref().map_or_else(generate, |file| file.load(&item.name))
    }
}

/// A bell with long tails, as trained weights have.
fn generate() -> ordinate::Result<Tensor> {
    let mut rng = fastrand::Rng::with_seed(0);
    let weight = |_| 0.1 * (rng.f32() + rng.f32() + rng.f32() - 1.5) / (1.0 - rng.f32()).powf(0.25);
    Tensor::from_vec((0..GENERATED_SHAPE.iter().product()).map(weight).collect(), &GENERATED_SHAPE)
}
