//! What each pointwise operation gives for one element, in i128 or f64.

use ordinate::{
    DType,
    Pointwise::{self, *},
    raw::{Encoding, Number},
    with_element,
};

use crate::support::{nearest, rank_of, to_float};

pub const OPERATIONS: &[Pointwise] = &[
    Abs,
    Acos,
    Add,
    AddScaled,
    Asin,
    Atan,
    Atan2,
    BitwiseAnd,
    BitwiseNot,
    BitwiseOr,
    BitwiseXor,
    Ceil,
    Clamp,
    ClampMax,
    ClampMin,
    Cos,
    Cosh,
    Div,
    DivFloor,
    DivTrunc,
    Eq,
    Exp,
    Floor,
    Frac,
    Ge,
    Gt,
    IsNan,
    Le,
    Lerp,
    Log,
    Log1p,
    LogicalAnd,
    LogicalNot,
    LogicalOr,
    LogicalXor,
    Lt,
    MaskedFill,
    Maximum,
    Minimum,
    Mul,
    Ne,
    Neg,
    Pow,
    Reciprocal,
    Remainder,
    Round,
    RoundTo(2),
    RoundTo(-1),
    Rsqrt,
    Sigmoid,
    Sign,
    Sin,
    Sinh,
    Sqrt,
    Sub,
    SubScaled,
    Tan,
    Tanh,
    Trunc,
    Where,
];

/// The bits of the result, and by how many steps a float may miss them. `None` asks for these very
/// bits, even of a NaN.
pub fn expected(op: Pointwise, dtype: DType, bits @ [a, b, c]: [u64; 3]) -> (u64, Option<u64>) {
    let floats @ [x, y, _] = bits.map(|bits| to_float(bits, dtype));
    let order = (!x.is_nan() && !y.is_nan())
        .then(|| rank_of(a, dtype, false).cmp(&rank_of(b, dtype, false)));
    let exact = match op {
        Cast(to) if to == dtype => return (a, None),
        Cast(to) => return (cast(a, dtype, to), Some(0)),
        Where => return (if a != 0 { b } else { c }, None),
        MaskedFill => return (if b != 0 { c } else { a }, None),
        Eq => order.is_some_and(|order| order.is_eq()),
        Ne => order.is_none_or(|order| order.is_ne()),
        Lt => order.is_some_and(|order| order.is_lt()),
        Le => order.is_some_and(|order| order.is_le()),
        Gt => order.is_some_and(|order| order.is_gt()),
        Ge => order.is_some_and(|order| order.is_ge()),
        IsNan => x.is_nan(),
        LogicalAnd => x != 0.0 && y != 0.0,
        LogicalOr => x != 0.0 || y != 0.0,
        LogicalXor => (x != 0.0) != (y != 0.0),
        LogicalNot => x == 0.0,
        _ if dtype.is_float() => {
            let (value, steps) = of_floats(op, dtype, floats);
            return (
                nearest(value, dtype),
                Some(if dtype.size() == 2 { steps.min(1) } else { steps }),
            );
        }
        BitwiseNot if dtype == DType::Bool => a == 0,
        _ => match of_integers(op, bits.map(|bits| rank_of(bits, dtype, false))) {
            value if dtype == DType::Bool => value != 0,
            value => return (value as u64 & u64::MAX >> (64 - 8 * dtype.size()), None),
        },
    };
    (exact.into(), None)
}

fn cast(bits: u64, from: DType, to: DType) -> u64 {
    let mut result = [0; 8];
    with_element!(from, A => {
        let element: A = bytemuck::checked::pod_read_unaligned(&bits.to_le_bytes()[..from.size()]);
        with_element!(to, B => {
            result[..to.size()].copy_from_slice(bytemuck::bytes_of(&element.cast::<B>()));
        })
    });
    u64::from_le_bytes(result)
}

fn of_integers(op: Pointwise, [a, b, c]: [i128; 3]) -> i128 {
    let floored = || if b > 0 { a.div_euclid(b) } else { (-a).div_euclid(-b) };
    match op {
        Abs => a.abs(),
        Add => a + b,
        AddScaled => a.wrapping_add(b.wrapping_mul(c)),
        BitwiseAnd => a & b,
        BitwiseNot => !a,
        BitwiseOr => a | b,
        BitwiseXor => a ^ b,
        Ceil | Floor | Round | Trunc => a,
        Clamp => a.max(b).min(c),
        ClampMax | Minimum => a.min(b),
        ClampMin | Maximum => a.max(b),
        Div | DivFloor | DivTrunc | Remainder if b == 0 => 0,
        Div | DivTrunc => a / b,
        DivFloor => floored(),
        Mul => a.wrapping_mul(b),
        Neg => -a,
        Pow if b < 0 => i128::from(a.abs() == 1) * a.pow((b & 1) as u32),
        Pow => {
            let high = a.wrapping_pow(1 << 16).wrapping_pow(1 << 16).wrapping_pow((b >> 32) as u32);
            high.wrapping_mul(a.wrapping_pow(b as u32))
        }
        Remainder => a - floored() * b,
        Sign => a.signum(),
        Sub => a - b,
        SubScaled => a.wrapping_sub(b.wrapping_mul(c)),
        _ => unreachable!("{op:?} takes no integers"),
    }
}

fn of_floats(op: Pointwise, dtype: DType, [a, b, c]: [f64; 3]) -> (f64, u64) {
    // Each step of an operation is rounded to f32, unless it is on f64.
    let step = |value: f64| if dtype == DType::F64 { value } else { f64::from(value as f32) };
    let least = |a: f64, b: f64| if b < a || b.is_nan() { b } else { a };
    let most = |a: f64, b: f64| if b > a || b.is_nan() { b } else { a };
    let is_rounded_up = a % b != 0.0 && (a % b < 0.0) != (b < 0.0);
    let exact = match op {
        Abs => a.abs(),
        Add => a + b,
        Ceil => a.ceil(),
        Clamp => least(most(a, b), c),
        ClampMax | Minimum => least(a, b),
        ClampMin | Maximum => most(a, b),
        Div => a / b,
        DivFloor if b == 0.0 => a / b,
        DivFloor => {
            (step(step(a - a % b) / b).round_ties_even() - f64::from(is_rounded_up)).copysign(a / b)
        }
        DivTrunc => step(a / b).trunc(),
        Floor => a.floor(),
        Frac => a - a.trunc(),
        Mul => a * b,
        Neg => -a,
        Reciprocal => 1.0 / a,
        Remainder if is_rounded_up => a % b + b,
        Remainder => a % b,
        Round => a.round_ties_even(),
        RoundTo(2) if step(a * 100.0).is_finite() => step(a * 100.0).round_ties_even() / 100.0,
        RoundTo(2) => a,
        RoundTo(_) => step(a / 10.0).round_ties_even() * 10.0,
        Sign => f64::from(a > 0.0) - f64::from(a < 0.0),
        Sqrt => a.sqrt(),
        Sub => a - b,
        Trunc => a.trunc(),
        AddScaled => return (b.mul_add(c, a), 1),
        SubScaled => return (b.mul_add(-c, a), 1),
        Lerp if c.abs() < 0.5 => return (c.mul_add(step(b - a), a), 1),
        Lerp => return (step(c - 1.0).mul_add(step(b - a), b), 1),
        _ => return (elementary(op, a, b), 5),
    };
    (step(exact), 0)
}

fn elementary(op: Pointwise, a: f64, b: f64) -> f64 {
    match op {
        Acos => a.acos(),
        Asin => a.asin(),
        Atan => a.atan(),
        Atan2 => a.atan2(b),
        Cos => a.cos(),
        Cosh => a.cosh(),
        Exp => a.exp(),
        Log => a.ln(),
        Log1p => a.ln_1p(),
        // The C library takes a signalling NaN for an error, where any NaN will do.
        Pow if a == 1.0 || b == 0.0 => 1.0,
        Pow => a.powf(b),
        Rsqrt => 1.0 / a.sqrt(),
        Sigmoid => a.min(0.0).exp() / (1.0 + (-a.abs()).exp()),
        Sin => a.sin(),
        Sinh => a.sinh(),
        Tan => a.tan(),
        Tanh => a.tanh(),
        _ => unreachable!("{op:?} takes no floats"),
    }
}

/// Whether `found` is what [`expected`] allows.
pub fn agrees(found: u64, (wanted, steps): (u64, Option<u64>), dtype: DType) -> bool {
    match (steps, dtype.encoding()) {
        (Some(steps), Encoding::Float { .. }) => {
            match [found, wanted].map(|bits| to_float(bits, dtype).is_nan()) {
                [false, false] => found.abs_diff(wanted) <= steps,
                [found, wanted] => found && wanted,
            }
        }
        _ => found == wanted,
    }
}
