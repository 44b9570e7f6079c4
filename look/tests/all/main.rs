//! The tests of `wsg-look`, in one binary.

mod budgets;
mod drawing;
mod far;
mod judging;
mod support;
mod visibility;
