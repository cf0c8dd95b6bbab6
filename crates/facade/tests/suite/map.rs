//! Pointwise operations against their model, for every dtype, layout and kind of operand.

use fastrand::Rng;
use ordinate::{DType, Device, Fault, Operand, Pointwise, Result, Scalar, Tensor, bf16, f16};

use crate::{
    map_model::{OPERATIONS, agrees, expected},
    support::{Pattern, Placement, for_seeds, on, pick, rank_of, small_shape, to_bits, to_float},
};

on_both_devices! {
    every_operation_and_dtype, every_cast, large_layouts, a_number_for_each_row,
    integers_wrap_and_divide_by_zero, scalars_beside_halves, powers_with_short_cuts, operators,
    results_keep_the_order_in_memory, bad_operands_are_refused,
    #[ignore = "needs 10 GB of memory"] huge_tensors,
}

/// An [`Operand`] that owns its tensor.
enum Given {
    Tensor(Tensor),
    Scalar(Scalar),
    Output,
}

/// A tensor that broadcasts to `shape` or, if it is `whole`, has it. Gives its bits at each place.
fn draw(
    rng: &mut Rng,
    (dtype, shape, device): (DType, &[usize], Device),
    whole: bool,
) -> Result<(Tensor, Placement, Vec<u64>)> {
    let mut own = shape.to_vec();
    if !whole && rng.bool() {
        own.drain(..rng.usize(..=shape.len()) / 2);
        own.iter_mut().filter(|_| rng.u8(..3) == 0).for_each(|size| *size = 1);
    }
    let pattern = pick(rng, &[Pattern::AnyBits, Pattern::Bell, Pattern::Bell, Pattern::Hostile]);
    let bits = pattern.generate(rng, dtype, own.iter().product());
    let placement = Placement::random(rng, &own);
    let source = |mut place: usize| {
        let (mut at, mut step) = (0, 1);
        for (&size, &own) in shape.iter().rev().zip(own.iter().rev()) {
            (at, step, place) = (at + place % size % own * step, step * own, place / size);
        }
        bits[at]
    };
    let spread = (0..shape.iter().product()).map(source).collect();
    Ok((placement.tensor(&bits, dtype, device)?, placement, spread))
}

fn check(
    rng: &mut Rng,
    op: Pointwise,
    dtype: DType,
    shape: &[usize],
    device: Device,
) -> Result<()> {
    let names = op.operands();
    let is_condition = |name| matches!(name, "condition" | "mask");
    let dtype_of = |name| if is_condition(name) { DType::Bool } else { dtype };
    let zeros: Vec<_> = names
        .iter()
        .map(|&name| Tensor::zeros(&[], dtype_of(name), Device::Cpu))
        .collect::<Result<_>>()?;
    let zeros: Vec<_> = zeros.iter().map(Operand::from).collect();
    let result = Tensor::prepare_map(op, &zeros)?.values_dtype();
    let (mut output, placement, old) = draw(rng, (result, shape, device), true)?;

    // One operand gives the shape and the dtype, and the others may be anything.
    let leader =
        std::iter::repeat_with(|| rng.usize(..names.len())).find(|&at| !is_condition(names[at]));
    let (mut given, mut columns) = (Vec::new(), [(); 3].map(|()| vec![0; old.len()]));
    for (at, &name) in names.iter().enumerate() {
        let dtype = dtype_of(name);
        let (tensor, _, bits) = draw(rng, (dtype, shape, device), leader == Some(at))?;
        let first = bits.first().copied().unwrap_or(0);
        // Some exponents have short cuts with other special values, and a scalar NaN has no bits.
        let value = to_float(first, dtype);
        let is_plain =
            !value.is_nan() && (op != Pointwise::Pow || !(0.5..=3.0).contains(&value.abs()));
        let (operand, bits) = match rng.u8(..4) {
            0 if dtype == result => (Given::Output, old.clone()),
            1 if leader != Some(at) && is_plain => {
                let integer = Scalar::Integer(rank_of(first, dtype, false));
                (
                    Given::Scalar(if dtype.is_float() { value.into() } else { integer }),
                    vec![first; old.len()],
                )
            }
            _ => (Given::Tensor(tensor), bits),
        };
        given.push(operand);
        columns[at] = bits;
    }
    let operands: Vec<Operand<'_>> = given
        .iter()
        .map(|given| match given {
            Given::Tensor(tensor) => tensor.into(),
            Given::Scalar(value) => (*value).into(),
            Given::Output => Operand::Output,
        })
        .collect();

    let found = if given.iter().any(|given| matches!(given, Given::Output)) || rng.bool() {
        output.view_mut()?.map_from(op, &operands)?;
        let found = to_bits(&output)?;
        placement.assert_holds(&output, &found, (op, &operands))?;
        found
    } else {
        to_bits(&Tensor::map(op, &operands)?)?
    };
    assert_eq!(found.len(), old.len());
    for (at, &found) in found.iter().enumerate() {
        let inputs = columns.each_ref().map(|column| column[at]);
        let wanted = expected(op, dtype, inputs);
        assert!(
            agrees(found, wanted, result),
            "{op:?} of {dtype} {inputs:x?} at {at} is {found:x}, not {wanted:x?}: {operands:?} into {placement:?}"
        );
    }
    Ok(())
}

fn any_shape(rng: &mut Rng) -> Vec<usize> {
    match rng.u8(..3) {
        0 => small_shape(rng, 5),
        1 => vec![rng.usize(1..4), pick(rng, &[16, 96, 136])],
        _ => vec![rng.usize(100..400)],
    }
}

fn for_each_case(cases: &[(Pointwise, DType)], device: Device) -> Result<()> {
    for_seeds(3, |rng| {
        cases.iter().try_for_each(|&(op, dtype)| {
            let shape = any_shape(rng);
            check(rng, op, dtype, &shape, device)
        })
    })
}

fn every_operation_and_dtype(device: Device) -> Result<()> {
    let cases = OPERATIONS.iter().flat_map(|&op| op.dtypes().iter().map(move |&dtype| (op, dtype)));
    for_each_case(&cases.collect::<Vec<_>>(), device)
}

fn every_cast(device: Device) -> Result<()> {
    let from_each = |&to| DType::ALL.iter().map(move |&from| (Pointwise::Cast(to), from));
    for_each_case(&DType::ALL.iter().flat_map(from_each).collect::<Vec<_>>(), device)
}

fn large_layouts(device: Device) -> Result<()> {
    use Pointwise::*;
    for_seeds(30, |rng| {
        let shapes: [&[usize]; 7] = [
            &[70_001],
            &[3, 17_000],
            &[65, 1100],
            &[9000, 3],
            &[2, 130, 200],
            &[700, 64],
            &[900, 4, 8],
        ];
        let (shape, dtype) = (pick(rng, &shapes), pick(rng, &DType::ALL[1..]));
        let op = pick(rng, &[Sub, Sub, Div, Lt, Where, Clamp, Remainder, Cast(DType::F16)]);
        check(rng, op, dtype, shape, device)
    })
}

fn a_number_for_each_row(device: Device) -> Result<()> {
    let mut matrix = Tensor::arange(0, 600 * 41, 1, DType::F32, device)?.reshape(&[600, 41])?;
    let column = matrix.narrow(1, 0, 1)?.contiguous()?;
    let wanted: Vec<_> = (0..600 * 40).map(|at| (at % 40 + 1) as f32).collect();
    assert_eq!(matrix.narrow(1, 1, 40)?.sub(&column)?.to_vec::<f32>()?, wanted);
    matrix.view_mut()?.sub_in_place(&column)?;
    assert_eq!(matrix.narrow(1, 1, 40)?.to_vec::<f32>()?, wanted);
    Ok(())
}

fn integers_wrap_and_divide_by_zero(device: Device) -> Result<()> {
    let (a, b) = (on(device, &[i32::MIN, 7, -7], &[3])?, on(device, &[-1, 0, 2], &[3])?);
    assert_eq!(a.neg()?.to_vec::<i32>()?, [i32::MIN, -7, 7]);
    assert_eq!(a.abs()?.to_vec::<i32>()?, [i32::MIN, 7, 7]);
    assert_eq!(a.div(&b)?.to_vec::<i32>()?, [i32::MIN, 0, -3]);
    assert_eq!(a.div_floor(&b)?.to_vec::<i32>()?, [i32::MIN, 0, -4]);
    assert_eq!(a.remainder(&b)?.to_vec::<i32>()?, [0, 0, 1]);
    assert_eq!(b.pow(-1)?.to_vec::<i32>()?, [-1, 0, 0]);
    Ok(())
}

fn scalars_beside_halves(device: Device) -> Result<()> {
    let tenth = on(device, &[bf16::from_f32(0.1)], &[])?;
    assert!(tenth.eq(0.1)?.item::<bool>()?);
    let small = on(device, &[f16::from_f32(0.25)], &[])?;
    assert_eq!(small.mul(131_072)?.item::<f16>()?, f16::from_f32(32_768.0));
    // Just above a tie, which a first rounding to f32 or f64 would land on.
    let long = on(device, &[(257i64 << 54) + 1, -(257i64 << 54) - 1], &[2])?.cast(DType::BF16)?;
    assert_eq!(long.cast(DType::I64)?.to_vec::<i64>()?, [258 << 54, -(258 << 54)]);
    Ok(())
}

fn powers_with_short_cuts(device: Device) -> Result<()> {
    let bases = [0.25f32, 4.0, 16.0];
    for exponent in [-2.0, -1.0, -0.5, 0.5, 1.0, 2.0, 3.0] {
        let powers = on(device, &bases, &[3])?.pow(exponent)?.to_vec::<f32>()?;
        for (power, base) in powers.into_iter().zip(bases) {
            assert!((power / base.powf(exponent) - 1.0).abs() < 3e-7, "{base}^{exponent}");
        }
    }
    Ok(())
}

fn operators(device: Device) -> Result<()> {
    let mut x = on(device, &[-3, 4], &[2])?;
    assert_eq!((((&x + &x)? * 3)? - &(10 - &x)?)?.to_vec::<i32>()?, [-31, 18]);
    assert_eq!(((-&x)? % 3)?.to_vec::<i32>()?, [0, 2]);
    assert_eq!((!(x.lt(0)? | &x.gt(9)?)?)?.to_vec::<bool>()?, [false, true]);
    let shared = x.clone();
    x.view_mut()?.narrow(0, 1, 1)?.mul_in_place(5)?;
    assert_eq!((x / &shared)?.to_vec::<i32>()?, [1, 5]);
    Ok(())
}

fn results_keep_the_order_in_memory(device: Device) -> Result<()> {
    let turned = Tensor::zeros(&[2, 3, 4], DType::F32, device)?.permute(&[2, 0, 1])?;
    assert_eq!(turned.exp()?.strides(), turned.strides());
    let row = Tensor::zeros(&[3], DType::F32, device)?;
    assert_eq!(row.add(&turned)?.strides(), turned.strides());
    assert!(turned.contiguous()?.flip(0)?.add(&turned)?.is_contiguous());
    Ok(())
}

fn bad_operands_are_refused(device: Device) -> Result<()> {
    let (bytes, floats) = (on(device, &[1u8, 2], &[2])?, on(device, &[1f32, 2.0, 3.0], &[3])?);
    let message = |result: Result<Tensor>| result.unwrap_err().to_string();
    assert_eq!(message(bytes.add(&floats)), "add: `other` is f32, but must be u8");
    assert!(message(bytes.exp()).starts_with("exp: `input` is u8, but must be f16"));
    assert!(message(bytes.lt(1)?.neg()).starts_with("neg: `input` is bool"));
    assert!(message(bytes.add(256)).starts_with("add: `other` is 256, which u8 cannot hold"));
    assert!(message(bytes.masked_fill(&bytes, 0)).contains("`mask` is u8, but must be bool"));
    assert!(
        message(floats.mul(&floats.narrow(0, 0, 2)?))
            .contains("[2], which does not broadcast to [3]")
    );
    let fault = |operands: &[Operand<'_>]| {
        Tensor::map(Pointwise::Add, operands).unwrap_err().fault().cloned()
    };
    assert!(matches!(fault(&[1.into()]), Some(Fault::OperandCount { count: 1, .. })));
    assert!(matches!(fault(&[1.into(), 2.into()]), Some(Fault::Unsupported { .. })));
    assert!(matches!(fault(&[(&bytes).into(), Operand::Output]), Some(Fault::Unsupported { .. })));
    let grown = on(device, &[0f32], &[1])?.view_mut()?.add_in_place(&floats).unwrap_err();
    assert!(matches!(grown.fault(), Some(Fault::Shape { argument: "out", .. })));
    if device != Device::Cpu {
        assert!(message(floats.add(&floats.to(Device::Cpu)?)).contains("`other` is on cpu"));
    }
    Ok(())
}

fn huge_tensors(device: Device) -> Result<()> {
    let (rows, len) = (3, 1_500_000_001);
    let mut sums =
        Tensor::full(&[len], 1u8, device)?.add(&on(device, &[10u8, 20, 30], &[rows, 1])?)?;
    assert!(sums.numel() > 1 << 32);
    sums.view_mut()?.neg_in_place()?;
    for column in [0, 1 << 30, -1] {
        assert_eq!(sums.select(1, column)?.neg()?.to_vec::<u8>()?, [11, 21, 31]);
    }
    Ok(())
}
