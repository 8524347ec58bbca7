//! Part of the model.
