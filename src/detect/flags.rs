//! What stands against a sample, whichever check found it.

/// What stands against a sample, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FlagKind {
    /// A cell of a label is wrong.
    Label,
    /// Its recorded sex is wrong.
    Sex,
    /// A wrong label in a column whose classes are tissues with markers.
    Tissue,
    /// It is another subject's.
    Subject,
    /// It is not of its recorded subject, nor of any other.
    NoMatch,
    /// A further assay holds other material under its name.
    Assay,
    /// It was entered twice.
    Duplicate,
    /// An error that is less probable than not.
    Possible,
    /// A named gene is high in the class in which it should be low, or the reverse.
    ReversedGene,
    /// Its sex is unlike that of all other samples, or of its subject's.
    OddSex,
    /// Its subject and another are one individual.
    SameIndividual,
    /// It holds material of another group. The measure is that material's share.
    Mixture,
    /// It holds material of a tissue that it should not.
    ForeignTissue,
    /// A few genes are high in it, and in no other sample. The measure is their number.
    ForeignGenes,
    /// It holds no measurement: its values are all missing or all the same.
    Empty,
    /// Most values are missing. The measure is the share that is present.
    Missing,
    /// Its genes are not high and low where everyone's are. The measure is the correlation.
    NoProfile,
    /// It is isolated and has few reads. The measure is its share of the usual depth.
    Shallow,
    /// It is far from every sample. The measure is the distance over the usual one.
    Isolated,
    /// It is far from its replicates. The measure is the distance over the usual one.
    PoorReplicate,
    /// It is on the smaller side of a strong split, which cuts across a main column and which no
    /// column explains. The measure is the split's share of the variance.
    Split,
}

impl FlagKind {
    /// Whether the sample contradicts its record.
    pub fn is_mismatch(self) -> bool {
        self <= Self::Assay
    }

    /// Whether it fails a study.
    pub fn is_serious(self) -> bool {
        self <= Self::Duplicate
    }

    /// Whether the sample's measurement failed.
    pub fn is_failure(self) -> bool {
        (Self::Missing..=Self::PoorReplicate).contains(&self)
    }
}

/// What the data suggest in place of the record.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Suggested {
    /// Nothing in particular.
    #[default]
    Nothing,
    /// A class of the flag's column.
    Class(usize),
    /// Another sample.
    Sample(usize),
    /// The group of replicates that holds this sample.
    Group(usize),
    /// Something that the sheet has no code for, such as `male` or `pancreas`.
    Word(String),
}

/// One thing that stands against one sample.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    /// The sample's row.
    pub sample: usize,
    /// What it is.
    pub kind: FlagKind,
    /// The column that it concerns.
    pub column: Option<usize>,
    /// What the sample looks like, is a copy of, or is mixed with.
    pub suggested: Suggested,
    /// That the cell is wrong.
    pub probability: Option<f64>,
    /// Its size, as each kind defines it.
    pub measure: Option<f64>,
    /// Whether another repair, which leaves this cell alone, explains the data about as well.
    pub is_tied: bool,
    /// The genes that raised it, the strongest first, as columns of the matrix that was given.
    pub genes: Vec<usize>,
}

impl Flag {
    /// A flag with no particulars.
    pub fn new(sample: usize, kind: FlagKind) -> Self {
        Self {
            sample,
            kind,
            column: None,
            suggested: Suggested::Nothing,
            probability: None,
            measure: None,
            is_tied: false,
            genes: Vec::new(),
        }
    }

    /// A flag with a measure.
    pub fn measured(sample: usize, kind: FlagKind, measure: f64) -> Self {
        Self {
            measure: Some(measure),
            ..Self::new(sample, kind)
        }
    }
}
