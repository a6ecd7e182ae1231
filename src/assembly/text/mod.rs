//! From a text of assembly to drafts.
//!
//! | Module | Its job |
//! |---|---|
//! | `expression` | Sums of labels, symbols and numbers |
//! | `outline` | Dividing the text into functions and descriptors |
//! | `statement` | The bytes of one line |
//! | `relocated` | Finding again the fields that a linker fills in |
//! | `assemble` | The bytes of one function, with its distances filled in |
//! | `descriptor` | What a block of directives changes |
//! | `fit` | Making those a draft that the rest of the object can refer to |

mod assemble;
mod descriptor;
mod expression;
mod fit;
mod outline;
mod relocated;
mod statement;

pub(super) use fit::draft_of;
pub(super) use outline::Outline;
