//! Top-k and nucleus sampling, in operations that never wait for the device.

use ordinate::{DType, Data, Result, ScanOptions, Side, Tensor, TensorBase};

/// Which tokens may be drawn, and how their logits weigh.
#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    /// Only this many of the likeliest tokens, at least 1.
    pub top_k: usize,
    /// Of those, only the fewest whose probabilities add up to this, which is above 0.
    pub top_p: f32,
    /// Divides the logits. It is above 0.
    pub temperature: f32,
}

impl Sampler {
    /// A token for each row of `logits`, with shape `[rows, 1]`. One whose logit is -inf is never
    /// drawn.
    ///
    /// `draws` has that shape too, and holds f32 from 0 up to but without 1.
    pub fn sample(
        &self,
        logits: &TensorBase<impl Data>,
        draws: &TensorBase<impl Data>,
    ) -> Result<Tensor> {
        let vocabulary = logits.shape().last().copied().unwrap_or(1);
        let top = logits.topk(self.top_k.min(vocabulary), -1)?;
        let mut shares = top.values.cast(DType::F32)?.div(self.temperature)?.softmax(-1)?;

        // Each token owns the stretch from its start to the next one's.
        let mut starts = shares.cumsum(ScanOptions::dim(-1).exclusive())?;
        let is_outside = starts.ge(self.top_p)?.logical_or(&shares.eq(0)?)?;
        starts.view_mut()?.masked_fill_in_place(&is_outside, f32::INFINITY)?;
        shares.view_mut()?.masked_fill_in_place(&is_outside, 0)?;
        let nucleus = shares.cumsum(-1)?.narrow(-1, -1, 1)?;

        let places = starts.searchsorted(&nucleus.mul(draws)?, Side::Right)?.sub(1)?;
        // No draw lies before the first start, so the status is not worth a wait.
        Ok(top.indices.gather_ex(-1, &places)?.values)
    }
}
